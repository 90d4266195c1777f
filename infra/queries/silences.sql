-- Who silenced what, why, and until when?
-- For a period other than the last 90 days, change the test of dt to: dt BETWEEN '2026-10-01' AND '2026-12-31'
SELECT silence.id AS id, silence.author AS author, silence.reason AS reason,
  silence."match".cluster AS cluster, silence."match".account AS account,
  silence."match".rule AS rule, silence."match".finding AS finding,
  silence.createdat AS created_at,
  coalesce(max(CASE WHEN action = 'removed' THEN "at" END), silence.endsat) AS ends_at,
  max(CASE WHEN action = 'removed' THEN author END) AS removed_by
FROM history
WHERE type = 'silence' AND dt >= CAST(CAST(current_date - INTERVAL '90' DAY AS date) AS varchar)
GROUP BY silence
ORDER BY created_at
