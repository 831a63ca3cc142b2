const { configs } = require("@eslint/js");
const globals = require("globals");

module.exports = [
  configs.recommended,
  { files: [".release/*.js"], languageOptions: { sourceType: "commonjs", globals: globals.node } },
  { files: ["src/**/*.js"], languageOptions: { sourceType: "script", globals: globals.browser } },
];
