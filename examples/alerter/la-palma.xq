(: La Palma takes real events of an importance from 0.5 on that are at least 20 degrees above its horizon. :)
for $e in stream("events")
let $ra := $e/WhereWhen//C1, $dec := $e/WhereWhen//C2
let $altitude := sky:altitude($ra, $dec, time:mjd($e/WhereWhen//ISOTime), -17.88, 28.76)
where $e/@role = "observation" and $e/Why/@importance >= 0.5 and $altitude >= 20
return
  <target>
    <ivorn>{data($e/@ivorn)}</ivorn> <ra>{data($ra)}</ra> <dec>{data($dec)}</dec>
    <altitude>{round($altitude, 1)}</altitude>
  </target>
