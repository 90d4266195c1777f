-- Which clusters and accounts were left out of the audits, and why?
-- For a period other than the last 90 days, change the test of dt to: dt BETWEEN '2026-10-01' AND '2026-12-31'
SELECT e.id AS id, e.reason AS reason, min("at") AS first_record, max("at") AS last_record
FROM history CROSS JOIN UNNEST(excluded) AS t (e)
WHERE type = 'discovery' AND dt >= CAST(CAST(current_date - INTERVAL '90' DAY AS date) AS varchar)
GROUP BY e.id, e.reason
ORDER BY id, first_record
