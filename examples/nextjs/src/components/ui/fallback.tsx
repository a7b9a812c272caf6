import { Component, type ReactNode } from "react";

/** Keeps a part that cannot be drawn, or whose code did not load, from taking the page with it. */
export class Fallback extends Component<{ instead: ReactNode; children: ReactNode }> {
  state = { failed: false };

  static getDerivedStateFromError() {
    return { failed: true };
  }

  render() {
    return this.state.failed ? this.props.instead : this.props.children;
  }
}
