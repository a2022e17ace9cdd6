import js from "@eslint/js";

const markupSinks = ["innerHTML", "outerHTML", "insertAdjacentHTML", "srcdoc"];

export default [
  js.configs.recommended,
  {
    rules: {
      "no-undef": "off", // tsc knows the browser's globals, and checks this.
      "no-eval": "error",
      "no-new-func": "error",
      "no-shadow": "error",
      "no-var": "error",
      "prefer-const": "error",
      eqeqeq: "error",
      "max-len": ["error", 100],
      "max-lines": ["error", 400],
      "max-lines-per-function": ["error", 70],
      "no-restricted-properties": [
        "error",
        ...markupSinks.map((property) => ({ property, message: "Names must stay text." })),
      ],
      "no-restricted-syntax": [
        "error",
        {
          selector:
            "ImportDefaultSpecifier, ImportNamespaceSpecifier, ImportExpression, " +
            "ExportSpecifier, ExportDefaultDeclaration",
          message: "The build joins the modules into one scope: use plain named exports.",
        },
      ],
    },
    files: ["src/*.js"],
  },
];
