package peers;

import java.io.Serializable;

/** A box on the sky and a cut on the energy. With a window's size, it gives the mean energy of each count window. */
record Query(
    String topic,
    double raMin,
    double raMax,
    double decMin,
    double decMax,
    double energyMin,
    boolean hasTime,
    int size,
    int step)
    implements Serializable {

  /** From the members in their order, with spaces between them. */
  static Query parse(String line) {
    String[] words = line.split(" ");
    return new Query(
        words[0],
        Double.parseDouble(words[1]),
        Double.parseDouble(words[2]),
        Double.parseDouble(words[3]),
        Double.parseDouble(words[4]),
        Double.parseDouble(words[5]),
        Boolean.parseBoolean(words[6]),
        Integer.parseInt(words[7]),
        Integer.parseInt(words[8]));
  }

  boolean matches(Photon photon) {
    return photon.ra >= raMin
        && photon.ra <= raMax
        && photon.dec >= decMin
        && photon.dec <= decMax
        && photon.energy >= energyMin;
  }
}
