(: How many hard photons came from RX J0852.0-4622 in a minute, every 40 seconds. :)
for $w in stream("photons")/photons/photon
  [en >= 1.3 and coord/cel/ra >= 130.5 and coord/cel/ra <= 135.5 and coord/cel/dec >= -48 and coord/cel/dec <= -45]
  |det-time diff 60 step 40|
return <bin><from>{window:start($w)}</from><photons>{count($w/photon)}</photons></bin>
