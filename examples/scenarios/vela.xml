<?xml version="1.0" encoding="UTF-8"?>
<!-- Eight peers on the corners of a cube. Each query after the first can be answered from a flow that is there. -->
<scenario name="vela">
  <graph>
    <vertex vid="0"/>
    <vertex vid="1"/>
    <vertex vid="2"/>
    <vertex vid="3"/>
    <vertex vid="4"/>
    <vertex vid="5"/>
    <vertex vid="6"/>
    <vertex vid="7"/>
    <edge source="0" target="1"/>
    <edge source="0" target="2"/>
    <edge source="0" target="4"/>
    <edge source="1" target="3"/>
    <edge source="1" target="5"/>
    <edge source="2" target="3"/>
    <edge source="2" target="6"/>
    <edge source="3" target="7"/>
    <edge source="4" target="5"/>
    <edge source="4" target="6"/>
    <edge source="5" target="7"/>
    <edge source="6" target="7"/>
  </graph>
  <streams>
    <stream sid="photons" type="file">
      <dtd filename="../photons.dtd"/>
      <param name="stream.filename">../photons.xml</param>
      <param name="stream.sleep.time">10</param>
    </stream>
  </streams>
  <queries>
    <query qid="vela" filename="../vela/vela.xq"/>
    <query qid="rxj" filename="../vela/rxj.xq"/>
    <query qid="rxj-energy" filename="../vela/rxj-energy.xq"/>
    <query qid="rxj-trend" filename="../vela/rxj-trend.xq"/>
    <query qid="rxj-light-curve" filename="../vela/rxj-light-curve.xq"/>
  </queries>
  <injectorMapping>
    <mapping peer="0" stream="photons"/>
  </injectorMapping>
  <queryMapping>
    <mapping peer="1" query="vela"/>
    <mapping peer="3" query="rxj"/>
    <mapping peer="7" query="rxj-energy"/>
    <mapping peer="6" query="rxj-trend"/>
    <mapping peer="5" query="rxj-light-curve"/>
  </queryMapping>
</scenario>
