-- What was found? Each finding that fired, at its highest severity, and how it ended.
-- For a period other than the last 90 days, change the test of dt to: dt BETWEEN '2026-10-01' AND '2026-12-31'
WITH seen AS (
  SELECT chain, sequence, f
  FROM history CROSS JOIN UNNEST(findings) AS t (f)
  WHERE type = 'audit' AND f.status <> 'pending' AND dt >= CAST(CAST(current_date - INTERVAL '90' DAY AS date) AS varchar)
)
SELECT chain AS cluster, f.rule AS rule,
  max_by(f.title, sequence) AS title,
  max_by(f.severity, CASE f.severity WHEN 'critical' THEN 3 WHEN 'warning' THEN 2 ELSE 1 END) AS severity,
  f.firstseen AS first_seen,
  nullif(max_by(coalesce(f.resolvedat, ''), sequence), '') AS resolved_at,
  max_by(coalesce(f.resolution, 'open'), sequence) AS outcome,
  bool_and(f.causedby IS NOT NULL) AS symptom,
  max(f.silencedby) AS silenced_by
FROM seen
-- A finding that comes back soon after its fix keeps its firstseen, and so counts once.
GROUP BY chain, f.id, f.rule, f.firstseen
ORDER BY first_seen, cluster, rule
