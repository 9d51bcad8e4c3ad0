(: La Silla takes real events of an importance from 0.2 on that are at least 30 degrees above its horizon. :)
for $e in stream("events")
let $ra := $e/WhereWhen//C1, $dec := $e/WhereWhen//C2
let $altitude := sky:altitude($ra, $dec, time:mjd($e/WhereWhen//ISOTime), -70.73, -29.26)
where $e/@role = "observation" and $e/Why/@importance >= 0.2 and $altitude >= 30
return
  <target>
    <ivorn>{data($e/@ivorn)}</ivorn> <ra>{data($ra)}</ra> <dec>{data($dec)}</dec>
    <altitude>{round($altitude, 1)}</altitude>
  </target>
