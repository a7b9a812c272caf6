// Uses OpenAI's SDK for Node as its own examples do, and prints what came as JSON.
// The first argument is the model, and the others name the steps.
import { createRequire } from "node:module";

const OpenAI = createRequire(process.env.SDK_FOLDER + "/")("openai");
const [model, ...asked] = process.argv.slice(2);
const { chat, embeddings, models } = new OpenAI({ maxRetries: 0 });
const request = { model, max_tokens: 60, temperature: 0 };
const question = { ...request, messages: [{ role: "user", content: "What is the capital of France?" }] };

async function streamed() {
  let text = "";
  for await (const chunk of await chat.completions.create({ ...question, stream: true })) {
    text += chunk.choices[0]?.delta.content ?? "";
  }
  return text;
}

async function withTool(stream) {
  const cities = [];
  const weather = {
    name: "weather",
    description: "Get the weather in a city.",
    parameters: { type: "object", properties: { city: { type: "string" } }, required: ["city"] },
    parse: JSON.parse,
    function: ({ city }) => cities.push(city) && "Rain",
  };
  const messages = [{ role: "user", content: "What is the weather in Oslo?" }];
  const tools = [{ type: "function", function: weather }];
  const runner = chat.completions.runTools({ ...request, messages, tools, stream }, { maxChatCompletions: 2 });
  return { text: await runner.finalContent(), cities };
}

const steps = {
  models: async () => (await models.list()).data.map((each) => each.id),
  whole: async () => (await chat.completions.create(question)).choices[0].message.content,
  streamed,
  tool: () => withTool(false),
  streamedTool: () => withTool(true),
  cut: () => streamed().catch((error) => ({ code: error.code })),
  embedding: async () => (await embeddings.create({ model: process.env.EMBEDDER, input: "red" })).data[0].embedding,
};
const results = {};
for (const step of asked) results[step] = await steps[step]();
console.log(JSON.stringify(results));
