/** Allocates under G1, and prints its seconds and its longest stall. */
public class Garbage {
    public static void main(String[] arguments) {
        byte[][] kept = new byte[400_000][];
        long start = System.nanoTime(), last = start, longest = 0;
        for (int i = 0; i < 12_000_000; i++) {
            kept[i % 8 == 0 ? (int) (i * 31L % kept.length) : 0] = new byte[200];
            if (i % 1000 == 0) {
                long now = System.nanoTime();
                longest = Math.max(longest, now - last);
                last = now;
            }
        }
        System.out.println((System.nanoTime() - start) / 1e9 + " " + longest / 1e9);
    }
}
