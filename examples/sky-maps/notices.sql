-- The ids of real events start with S; those of mock events and tests with M or T.
SELECT superevent_id, alert_type, event.skymap AS skymap
FROM notices
WHERE superevent_id LIKE 'S%'
