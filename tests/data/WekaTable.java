import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Base64;
import weka.core.Instances;

/** Prints each ARFF file on one line, cell by cell: ? or a number, or = and a label in Base64. */
public class WekaTable {
    public static void main(String[] paths) throws Exception {
        for (String path : paths) {
            Instances table = new Instances(Files.newBufferedReader(Path.of(path)));
            for (int row = 0; row < table.numInstances(); row++) {
                for (int column = 0; column < table.numAttributes(); column++) {
                    System.out.print(cell(table, row, column) + " ");
                }
            }
            System.out.println();
        }
    }

    static String cell(Instances table, int row, int column) {
        var instance = table.instance(row);
        if (instance.isMissing(column)) return "?";
        if (table.attribute(column).isNumeric()) return "" + instance.value(column);
        byte[] label = instance.stringValue(column).getBytes(StandardCharsets.UTF_8);
        return "=" + Base64.getEncoder().encodeToString(label);
    }
}
