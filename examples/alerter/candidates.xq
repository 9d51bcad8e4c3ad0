(: Detections above the threshold that the institute's own archive has nothing for within 2 arcseconds. :)
for $d in stream("detections")
where $d/snr >= 5
  and not(some $a in catalog("archive") satisfies sky:distance($d/ra, $d/dec, $a/ra, $a/dec) <= 2 div 3600)
return $d
