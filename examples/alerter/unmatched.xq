(: Candidates that are in the error circle of none of the partner's sources. :)
for $d in stream("candidates")
where not(some $p in catalog("partner") satisfies sky:distance($d/ra, $d/dec, $p/ra, $p/dec) <= $p/error div 3600)
return $d
