(: The hard photons of RX J0852.0-4622, a younger remnant that lies within Vela on the sky. :)
<photons>{
  for $p in stream("photons")/photons/photon[en >= 1.3]
  let $sky := $p/coord/cel
  where $sky/ra >= 130.5 and $sky/ra <= 135.5 and $sky/dec >= -48 and $sky/dec <= -45
  return <rxj_photon>{$sky/ra} {$sky/dec} {$p/en} {$p/det-time}</rxj_photon>
}</photons>
