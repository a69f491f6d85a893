// Reads a JSON array of OpenAI Responses tools on standard input, and prints a line for each
// strict one that OpenAI's own converter refuses or changes. The last line counts those checked.
import { json } from "node:stream/consumers";
import { isDeepStrictEqual } from "node:util";
import { toStrictJsonSchema } from "openai/lib/transform";

const strict = (await json(process.stdin)).filter((tool) => tool.strict);
for (const { name, parameters } of strict) {
  try {
    if (!isDeepStrictEqual(toStrictJsonSchema(parameters), parameters)) {
      console.log(`${name} was changed`);
    }
  } catch (error) {
    console.log(`${name} was refused: ${error.message}`);
  }
}
console.log(`${strict.length} checked`);
