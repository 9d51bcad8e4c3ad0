<?xml version="1.0" encoding="UTF-8"?>
<!-- Peer 0 numbers the input list. Peers 1 to 3 match it, each against one catalogue. Peer 4 assembles and ranks. -->
<plan id="classes" atPeer="4" xmlns="urn:streamglobe.in.tum.de/pdc" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance">
  <add>
    <streamoperator id="assemble-two" xsi:type="externalStreamoperatorType" codebase="sed" name="assembleSed">
      <dependencies><streamreference id="ultraviolet-matches"/><streamreference id="optical-matches"/></dependencies>
    </streamoperator>
    <streamoperator id="assemble-all" xsi:type="externalStreamoperatorType" codebase="sed" name="assembleSed">
      <dependencies><streamreference id="assemble-two"/><streamreference id="infrared-matches"/></dependencies>
    </streamoperator>
    <streamoperator id="rank" xsi:type="queryStreamoperatorType">
      <dependencies><streamreference id="assemble-all"/></dependencies>
      <userdefinedfunction name="classifySed" codebase="sed"/>
      <source><![CDATA[
        for $sed in stream("assemble-all")
        let $ranking := ext:classifySed($sed/wavelength, $sed/flux, $sed/error, best := 3)
        return <object>{$sed/id} {$ranking/*}</object>
      ]]></source>
    </streamoperator>
  </add>
  <plan id="input-list" atPeer="0">
    <add>
      <streamoperator id="number" xsi:type="externalStreamoperatorType" codebase="sed" name="numberRows">
        <dependencies><stream id="objects"/></dependencies>
      </streamoperator>
    </add>
  </plan>
  <plan id="ultraviolet-matches" atPeer="1">
    <add>
      <streamoperator id="match-ultraviolet" xsi:type="queryStreamoperatorType">
        <dependencies><stream id="input-list"/></dependencies>
        <userdefinedfunction name="toFluxes" codebase="sed"/>
        <source><![CDATA[
          for $o in stream("input-list")
          let $c := head(
            for $s in catalog("ultraviolet")
            let $d := sky:distance($o/ra, $o/dec, $s/ra, $s/dec)
            where $d <= 3.5 div 3600 order by $d return $s)
          let $f := ext:toFluxes(($c/fuv, $c/nuv), ($c/e_fuv, $c/e_nuv), wavelength := (0.153, 0.231))
          return <match>{$o/row} {$o/id} {$f/*}</match>
        ]]></source>
      </streamoperator>
    </add>
  </plan>
  <plan id="optical-matches" atPeer="2">
    <add>
      <streamoperator id="match-optical" xsi:type="queryStreamoperatorType">
        <dependencies><stream id="input-list"/></dependencies>
        <userdefinedfunction name="toFluxes" codebase="sed"/>
        <source><![CDATA[
          for $o in stream("input-list")
          let $c := head(
            for $s in catalog("optical")
            let $d := sky:distance($o/ra, $o/dec, $s/ra, $s/dec)
            where $d <= 1.5 div 3600 order by $d return $s)
          let $f := ext:toFluxes(($c/u, $c/g, $c/r, $c/i, $c/z), ($c/e_u, $c/e_g, $c/e_r, $c/e_i, $c/e_z),
            wavelength := (0.355, 0.469, 0.617, 0.748, 0.893))
          return <match>{$o/row} {$o/id} {$f/*}</match>
        ]]></source>
      </streamoperator>
    </add>
  </plan>
  <plan id="infrared-matches" atPeer="3">
    <add>
      <streamoperator id="match-infrared" xsi:type="queryStreamoperatorType">
        <dependencies><stream id="input-list"/></dependencies>
        <userdefinedfunction name="toFluxes" codebase="sed"/>
        <source><![CDATA[
          for $o in stream("input-list")
          let $c := head(
            for $s in catalog("infrared")
            let $d := sky:distance($o/ra, $o/dec, $s/ra, $s/dec)
            where $d <= 2 div 3600 order by $d return $s)
          let $f := ext:toFluxes(($c/j, $c/h, $c/k), ($c/e_j, $c/e_h, $c/e_k),
            wavelength := (1.235, 1.662, 2.159), zeroPoint := (1594, 1024, 666.7))
          return <match>{$o/row} {$o/id} {$f/*}</match>
        ]]></source>
      </streamoperator>
    </add>
  </plan>
</plan>
