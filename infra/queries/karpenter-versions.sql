-- Which version of Karpenter has each cluster run, and when?
-- For a period other than the last 90 days, change the test of dt to: dt BETWEEN '2026-10-01' AND '2026-12-31'
SELECT chain AS cluster, karpenter.version AS version, min("at") AS first_record, max("at") AS last_record
FROM history
WHERE type = 'audit' AND karpenter.version IS NOT NULL AND dt >= CAST(CAST(current_date - INTERVAL '90' DAY AS date) AS varchar)
GROUP BY chain, karpenter.version
ORDER BY chain, first_record
