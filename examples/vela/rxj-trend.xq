(: The mean energy of the last 30 hard photons of RX J0852.0-4622, after every twentieth. :)
for $w in stream("photons")/photons/photon
  [en >= 1.3 and coord/cel/ra >= 130.5 and coord/cel/ra <= 135.5 and coord/cel/dec >= -48 and coord/cel/dec <= -45]
  |count 30 step 20|
return <avg_en>{round(avg($w/photon/en), 3)}</avg_en>
