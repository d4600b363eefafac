// The examples give an id of 1 for what an earlier one made. These are the last that the ledger gave on this page.
const made = {};
const project = document.getElementById("api").dataset.project;

function remember(reply) {
  const kind = new URL(reply.url, location).pathname.split("/").pop();
  const record = reply.ok && reply.body && (reply.body.id ? reply.body : reply.body.items?.[0]);
  if (record?.id && (reply.body.id || kind === "trials")) made[kind] = record.id;
  if (reply.ok && reply.body?.pending) made.seed = reply.body.pending[0];
  return reply;
}

function fillIn(request) {
  const inPath = /\/(trials|selections|exposures|forward-tests|placebos)\/1(?=[/?]|$)/;
  request.url = request.url.replace(inPath, (whole, kind) => `/${kind}/${made[kind] ?? 1}`);
  if (typeof request.body === "string") {
    const inBody = /"(selection|seed)": 1\b/;
    request.body = request.body.replace(inBody, (whole, name) => `"${name}": ${made[name === "seed" ? name : "selections"] ?? 1}`);
  }
  return request;
}

fetch("/openapi.json").then(reply => reply.json()).then(spec => {
  const parameters = Object.values(spec.paths).flatMap(Object.values).flatMap(operation => operation.parameters ?? []);
  for (const parameter of parameters) if (parameter.name === "project") parameter.example = project;
  // With no validator, Swagger UI asks no other host for anything.
  SwaggerUIBundle({
    spec, dom_id: "#api", validatorUrl: null, deepLinking: true, defaultModelsExpandDepth: 0, tryItOutEnabled: true,
    requestInterceptor: fillIn, responseInterceptor: remember,
  });
});
