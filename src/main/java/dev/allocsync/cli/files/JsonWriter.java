package dev.allocsync.cli.files;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.allocsync.model.Text;

/** Writes a command's JSON. Controls are escaped, so that programs lose nothing and terminals obey nothing. */
public final class JsonWriter {
    private JsonWriter() {}

    public static String write(Record report) throws JsonProcessingException {
        String json = new ObjectMapper().writerWithDefaultPrettyPrinter().writeValueAsString(report);
        StringBuilder escaped = new StringBuilder(json.length() + 1);
        for (int i = 0; i < json.length(); i++) {
            char c = json.charAt(i);
            // Jackson has escaped those below the space, and the line breaks that are left are its own.
            if (c > ' ' && Text.CONTROLS.matches(c)) {
                escaped.append("\\u%04X".formatted((int) c));
            } else {
                escaped.append(c);
            }
        }
        return escaped.append('\n').toString();
    }
}
