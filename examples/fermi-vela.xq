(: The Vela query for a Fermi-LAT event file, whose energies are in MeV. :)
for $p in stream("lat")
where $p/RA >= 120 and $p/RA <= 138 and $p/DEC >= -49 and $p/DEC <= -40
return <vela_photon>{$p/RA} {$p/DEC} <GeV>{round($p/ENERGY div 1000, 2)}</GeV> {$p/TIME}</vela_photon>
