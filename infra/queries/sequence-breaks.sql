-- Was a record deleted or added? Numbers that a chain skips or repeats. Only karpwatch history verify proves more.
-- For a period other than the last 90 days, change the test of dt to: dt BETWEEN '2026-10-01' AND '2026-12-31'
WITH numbered AS (
  SELECT chain, sequence, "at", lag(sequence) OVER (PARTITION BY chain ORDER BY sequence) AS follows
  FROM history
  WHERE dt >= CAST(CAST(current_date - INTERVAL '90' DAY AS date) AS varchar)
)
SELECT chain, sequence, follows, "at"
FROM numbered
WHERE sequence <> follows + 1
ORDER BY chain, sequence
