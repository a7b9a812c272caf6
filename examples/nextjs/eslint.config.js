import vitals from "eslint-config-next/core-web-vitals";
import typescript from "eslint-config-next/typescript";
import { defineConfig, globalIgnores } from "eslint/config";

export default defineConfig([
  globalIgnores(["test-results"]),
  vitals,
  typescript,
  {
    rules: {
      "react/no-danger": "error",
      // The only images are the user's own, which the backend has already scaled.
      "@next/next/no-img-element": "off",
    },
  },
]);
