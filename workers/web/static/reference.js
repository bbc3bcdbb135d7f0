// Starts Swagger UI at /docs. Its validator would call another host.

window.SwaggerUIBundle({ url: "openapi.json", dom_id: "#reference", validatorUrl: null, defaultModelsExpandDepth: -1 });
