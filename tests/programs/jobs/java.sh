# shellcheck shell=bash
# The compiler, threads, and direct buffers and zlib streams, which the virtual machine takes from malloc.
cat >Digests.java <<'END'
import java.nio.ByteBuffer;
import java.util.stream.IntStream;
import java.util.zip.CRC32;
import java.util.zip.Deflater;

public class Digests {
  static long digest(int seed) {
    ByteBuffer input = ByteBuffer.allocateDirect(4000 * seed), output = ByteBuffer.allocateDirect(8000 * seed);
    while (input.hasRemaining()) input.putInt(input.position() % 1000 * seed);
    Deflater deflater = new Deflater(1);
    deflater.setInput(input.flip());
    deflater.finish();
    deflater.deflate(output);
    deflater.end();
    CRC32 crc = new CRC32();
    crc.update(output.flip());
    return crc.getValue();
  }

  public static void main(String[] arguments) {
    System.out.println(IntStream.range(1, 50).parallel().mapToLong(Digests::digest).sum());
  }
}
END
"$@" java -Xmx128m -XX:TieredStopAtLevel=1 -XX:-UsePerfData Digests.java
