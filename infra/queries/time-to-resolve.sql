-- How long did the fix take? By rule, from the first evidence to the audit that saw it fixed. Symptoms are left out.
-- For a period other than the last 90 days, change the test of dt to: dt BETWEEN '2026-10-01' AND '2026-12-31'
WITH seen AS (
  SELECT chain, sequence, f
  FROM history CROSS JOIN UNNEST(findings) AS t (f)
  WHERE type = 'audit' AND f.status <> 'pending' AND dt >= CAST(CAST(current_date - INTERVAL '90' DAY AS date) AS varchar)
),
fixes AS (
  SELECT f.rule AS rule,
    date_diff('second', from_iso8601_timestamp(f.firstseen), from_iso8601_timestamp(max(f.resolvedat))) / 60e0 AS minutes
  FROM seen
  GROUP BY chain, f.id, f.rule, f.firstseen
  HAVING max_by(coalesce(f.resolution, 'open'), sequence) = 'fixed' AND bool_or(f.causedby IS NULL)
)
SELECT rule, count(*) AS fixed, round(avg(minutes)) AS mean_minutes, round(max(minutes)) AS longest_minutes
FROM fixes
GROUP BY rule
ORDER BY longest_minutes DESC, rule
