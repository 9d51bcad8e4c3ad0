(: The job of plan.xml as one query: each object's nearest source in three catalogues, and its three best classes. :)
declare namespace ext = "plugin:sed";

let $objects := ext:numberRows(stream("objects"))
let $ultraviolet :=
  for $o in $objects
  let $c := head(
    for $s in catalog("ultraviolet")
    let $d := sky:distance($o/ra, $o/dec, $s/ra, $s/dec)
    where $d <= 3.5 div 3600 order by $d return $s)
  let $f := ext:toFluxes(($c/fuv, $c/nuv), ($c/e_fuv, $c/e_nuv), wavelength := (0.153, 0.231))
  return <match>{$o/row} {$o/id} {$f/*}</match>
let $optical :=
  for $o in $objects
  let $c := head(
    for $s in catalog("optical")
    let $d := sky:distance($o/ra, $o/dec, $s/ra, $s/dec)
    where $d <= 1.5 div 3600 order by $d return $s)
  let $f := ext:toFluxes(($c/u, $c/g, $c/r, $c/i, $c/z), ($c/e_u, $c/e_g, $c/e_r, $c/e_i, $c/e_z),
    wavelength := (0.355, 0.469, 0.617, 0.748, 0.893))
  return <match>{$o/row} {$o/id} {$f/*}</match>
let $infrared :=
  for $o in $objects
  let $c := head(
    for $s in catalog("infrared")
    let $d := sky:distance($o/ra, $o/dec, $s/ra, $s/dec)
    where $d <= 2 div 3600 order by $d return $s)
  let $f := ext:toFluxes(($c/j, $c/h, $c/k), ($c/e_j, $c/e_h, $c/e_k),
    wavelength := (1.235, 1.662, 2.159), zeroPoint := (1594, 1024, 666.7))
  return <match>{$o/row} {$o/id} {$f/*}</match>

for $sed in ext:assembleSed(ext:assembleSed($ultraviolet, $optical), $infrared)
let $ranking := ext:classifySed($sed/wavelength, $sed/flux, $sed/error, best := 3)
return <object>{$sed/id} {$ranking/*}</object>
