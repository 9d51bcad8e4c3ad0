(: Each photon with the nearest watched source that it lies within the radius of, in arcseconds. :)
for $p in stream("photons")/photon
for $w in head(
  for $c in catalog("watchlist")
  let $d := sky:distance($p/coord/cel/ra, $p/coord/cel/dec, $c/ra, $c/dec)
  where $d <= $c/radius div 3600
  order by $d
  return $c
)
return <hit>{$w/name} {$p/en} {$p/det-time}</hit>
