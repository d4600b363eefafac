// With no validator, Swagger UI asks no other host for anything.
SwaggerUIBundle({ url: "/openapi.json", dom_id: "#api", validatorUrl: null, deepLinking: true, defaultModelsExpandDepth: 0 });
