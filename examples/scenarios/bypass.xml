<?xml version="1.0" encoding="UTF-8"?>
<!-- The direct link has room for the rare hard photons, but not for all of Vela, which goes round it. -->
<scenario name="bypass">
  <graph>
    <vertex vid="chile"/>
    <vertex vid="tucson"/>
    <vertex vid="garching"/>
    <edge source="chile" target="garching" bandwidth="1200"/>
    <edge source="chile" target="tucson"/>
    <edge source="tucson" target="garching"/>
  </graph>
  <streams>
    <stream sid="photons" type="file">
      <dtd filename="../photons.dtd"/>
      <param name="stream.filename">../photons.xml</param>
      <param name="stream.sleep.time">10</param>
    </stream>
  </streams>
  <queries>
    <query qid="hard"><![CDATA[
      for $p in stream("photons")[en >= 2.2] return <photon>{$p/en} {$p/det-time}</photon>
    ]]></query>
    <query qid="vela" filename="../vela/vela.xq"/>
  </queries>
  <injectorMapping>
    <mapping peer="chile" stream="photons"/>
  </injectorMapping>
  <queryMapping>
    <mapping peer="garching" query="hard"/>
    <mapping peer="garching" query="vela"/>
  </queryMapping>
</scenario>
