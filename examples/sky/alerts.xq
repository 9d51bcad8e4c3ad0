(: Real VOEvents, not tests, that have a position in the survey's part of the sky. :)
for $v in stream("alerts")
let $ra := $v/WhereWhen//C1, $dec := $v/WhereWhen//C2
where $v/@role = "observation" and sky:in-region($ra, $dec, "survey")
return <alert><ivorn>{data($v/@ivorn)}</ivorn><mjd>{time:mjd($v/WhereWhen//ISOTime)}</mjd>
  <b>{sky:galactic-b($ra, $dec)}</b></alert>
