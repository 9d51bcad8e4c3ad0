(: Every photon from the Vela supernova remnant. :)
<photons>{
  for $p in stream("photons")/photons/photon
  let $sky := $p/coord/cel
  where $sky/ra >= 120 and $sky/ra <= 138 and $sky/dec >= -49 and $sky/dec <= -40
  return <vela_photon>{$sky/ra} {$sky/dec} {$p/phc} {$p/en} {$p/det-time}</vela_photon>
}</photons>
