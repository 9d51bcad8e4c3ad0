<?xml version="1.0" encoding="UTF-8"?>
<!-- Queries arrive while the stream plays. Each needs a little more, so the one flow over the ocean is widened. -->
<scenario name="widening">
  <graph>
    <vertex vid="chile"/>
    <vertex vid="garching"/>
    <vertex vid="bonn"/>
    <edge source="chile" target="garching"/>
    <edge source="garching" target="bonn"/>
  </graph>
  <streams>
    <stream sid="photons" type="file">
      <dtd filename="../photons.dtd"/>
      <param name="stream.filename">../photons.xml</param>
      <param name="stream.sleep.time">10</param>
      <param name="stream.cycle.mode">true</param>
    </stream>
  </streams>
  <queries>
    <query qid="hard"><![CDATA[
      for $p in stream("photons")[en >= 1.8] return <photon>{$p/en} {$p/det-time}</photon>
    ]]></query>
    <query qid="medium"><![CDATA[
      for $p in stream("photons")[en >= 1.3] return <photon>{$p/en} {$p/det-time}</photon>
    ]]></query>
    <query qid="soft"><![CDATA[
      for $p in stream("photons")[en >= 0.8] return <photon>{$p/en} {$p/det-time}</photon>
    ]]></query>
  </queries>
  <injectorMapping>
    <mapping peer="chile" stream="photons"/>
  </injectorMapping>
  <queryMapping>
    <mapping peer="garching" query="hard"/>
    <mapping peer="bonn" query="medium" install_interval="3"/>
    <mapping peer="bonn" query="soft" install_interval="3"/>
  </queryMapping>
</scenario>
