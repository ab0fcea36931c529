import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import globals from "globals";
import typescript from "typescript-eslint";

const parsesMarkup = ["innerHTML", "outerHTML", "insertAdjacentHTML", "srcdoc"];

export default defineConfig(
  js.configs.recommended,
  { rules: { eqeqeq: "error", "prefer-const": "error", "no-eval": "error", "no-implied-eval": "error" } },
  {
    files: ["src/**"],
    languageOptions: { globals: globals.browser },
    rules: { "no-restricted-properties": ["error", ...parsesMarkup.map((property) => ({ property, message: "Set text only." }))] },
  },
  { files: ["tests/**"], languageOptions: { globals: globals.node } },
  { files: ["**/*.ts"], extends: [typescript.configs.strict] },
);
