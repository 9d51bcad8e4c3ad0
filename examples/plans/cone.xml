<?xml version="1.0" encoding="UTF-8"?>
<!-- The photons within 3 degrees of the Vela pulsar. Peer 0 picks them, and peer 1 adds how far off each one is. -->
<plan id="near" atPeer="1" xmlns="urn:streamglobe.in.tum.de/pdc" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance">
  <add>
    <streamoperator id="offset" xsi:type="externalStreamoperatorType" codebase="a-star" name="mahalanobis">
      <dependencies><streamreference id="in-cone"/></dependencies>
      <inputstreamdata id="in-cone">
        <variable name="ra" select="./coord/cel/ra"/>
        <variable name="dec" select="./coord/cel/dec"/>
      </inputstreamdata>
      <outputstreamdata>
        <variable name="distance" select="./offset/distance"/>
        <variable name="angle" select="./offset/angle"/>
      </outputstreamdata>
      <parameter><key>ra0</key><value>128.836</value></parameter>
      <parameter><key>dec0</key><value>-45.176</value></parameter>
    </streamoperator>
  </add>
  <plan id="in-cone" atPeer="0">
    <add>
      <streamoperator id="pick" xsi:type="queryStreamoperatorType">
        <dependencies><stream id="@STREAM@"/></dependencies>
        <source><![CDATA[
          for $p in stream("@STREAM@")
          let $v := ext:transform($p/coord/cel/ra, $p/coord/cel/dec)
          where ext:cone($v/x, $v/y, $v/z, 128.836, -45.176, 3)
          return $p
        ]]></source>
      </streamoperator>
    </add>
  </plan>
</plan>
