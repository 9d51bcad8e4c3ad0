(: A VOEvent 2.0 for each detection that nobody knows. One that was injected as a drill is marked as a test. :)
declare namespace voe = "http://www.ivoa.net/xml/VOEvent/v2.0";

for $d in stream("unmatched")
return
  <voe:VOEvent version="2.0" ivorn="ivo://example.org/alerter#{$d/id}"
      role="{if ($d/injected = 1) then 'test' else 'observation'}">
    <Who><AuthorIVORN>ivo://example.org/alerter</AuthorIVORN></Who>
    <What><Param name="snr" dataType="float" ucd="stat.snr" value="{$d/snr}"/></What>
    <WhereWhen>
      <ObsDataLocation>
        <ObservatoryLocation id="GEOLUN"/>
        <ObservationLocation>
          <AstroCoordSystem id="UTC-ICRS-GEO"/>
          <AstroCoords coord_system_id="UTC-ICRS-GEO">
            <Time unit="s"><TimeInstant><ISOTime>{substring-before(time:iso($d/mjd), "Z")}</ISOTime></TimeInstant></Time>
            <Position2D unit="deg">
              <Value2><C1>{data($d/ra)}</C1><C2>{data($d/dec)}</C2></Value2>
              <Error2Radius>0.0003</Error2Radius>
            </Position2D>
          </AstroCoords>
        </ObservationLocation>
      </ObsDataLocation>
    </WhereWhen>
    <Why importance="{min((1, $d/snr div 100))}">
      <Description>Neither the archive nor the partner's catalogue has a source here.</Description>
    </Why>
  </voe:VOEvent>
