(: Real alerts in the area of any event that stands. :)
for $v in stream("alerts")
where $v/@role = "observation" and sky:in-region($v/WhereWhen//C1, $v/WhereWhen//C2, "gw")
return <counterpart><name>{substring-after($v/@ivorn, "#")}</name></counterpart>
