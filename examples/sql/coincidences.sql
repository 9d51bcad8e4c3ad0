-- A burst and a neutrino within 10 s and 2 degrees of each other.
SELECT b.id AS burst, n.id AS neutrino, round(DISTANCE(b.ra, b.dec, n.ra, n.dec), 2) AS degrees
FROM bursts AS b JOIN neutrinos AS n
  ON n.t BETWEEN b.t - 10 AND b.t + 10
 AND DISTANCE(b.ra, b.dec, n.ra, n.dec) <= 2
