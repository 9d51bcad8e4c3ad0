package peers;

import com.fasterxml.aalto.stax.InputFactoryImpl;
import com.fasterxml.jackson.core.io.NumberInput;
import java.io.BufferedReader;
import java.io.File;
import java.io.IOException;
import java.io.InputStreamReader;
import java.util.Map;
import javax.xml.stream.XMLStreamConstants;
import javax.xml.stream.XMLStreamException;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.codehaus.stax2.XMLStreamReader2;

/** Publishes XML files of photons in binary, from within the peer's warm JVM. */
final class Loader {
  private Loader() {}

  /** Each line of the standard input names a file. Returns when that ends. */
  static void serve(Job job) throws IOException, XMLStreamException {
    Map<String, Object> settings =
        Map.of("bootstrap.servers", job.brokers(), "batch.size", 512 << 10, "linger.ms", 50, "send.buffer.bytes", -1);
    BufferedReader paths = new BufferedReader(new InputStreamReader(System.in));
    for (String path; (path = paths.readLine()) != null; ) {
      try (var producer = new KafkaProducer<>(settings, new ByteArraySerializer(), new ByteArraySerializer())) {
        publish(new InputFactoryImpl().createXMLStreamReader(new File(path)), producer, job.input());
      }
    }
  }

  private static void publish(XMLStreamReader2 xml, KafkaProducer<byte[], byte[]> producer, String topic)
      throws XMLStreamException {
    Photon photon = new Photon();
    while (xml.hasNext()) {
      int event = xml.next();
      if (event == XMLStreamConstants.START_ELEMENT) readField(xml, photon);
      else if (event == XMLStreamConstants.END_ELEMENT && xml.getLocalName().equals("photon"))
        producer.send(new ProducerRecord<>(topic, 0, null, photon.toBinary()));
    }
    xml.closeCompletely();
  }

  private static void readField(XMLStreamReader2 xml, Photon photon) throws XMLStreamException {
    switch (xml.getLocalName()) {
      case "ra" -> photon.ra = readDouble(xml);
      case "dec" -> photon.dec = readDouble(xml);
      case "en" -> photon.energy = readDouble(xml);
      case "det-time" -> photon.time = readDouble(xml);
      case "dx" -> photon.dx = xml.getElementAsInt();
      case "dy" -> photon.dy = xml.getElementAsInt();
      case "phc" -> photon.channel = xml.getElementAsInt();
      default -> {}
    }
  }

  /** Jackson's conversion is several times as fast as Java's. */
  private static double readDouble(XMLStreamReader2 xml) throws XMLStreamException {
    return NumberInput.parseDouble(xml.getElementText(), true);
  }
}
