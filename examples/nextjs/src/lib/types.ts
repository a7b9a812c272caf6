export interface User {
  id: string;
  name: string;
  email: string;
  role: "user" | "admin";
  disabled: boolean;
  instructions: string;
  tokensPerDay: number | null;
  hasPassword: boolean;
  sso: "none" | "invited" | "linked";
}

export interface Conversation {
  id: string;
  title: string;
  isPinned: boolean;
  isArchived: boolean;
  instructions?: string;
}

/** A web page, or a part of a file. */
export interface Source {
  title: string;
  url?: string;
  fileId?: string;
  page?: number;
}

/** A warning or an error. Only administrators are shown its `hint`. */
export interface Problem {
  message: string;
  hint?: string;
}

export interface StoredFile {
  id: string;
  name: string;
  mediaType: string;
  bytes: number;
  warnings?: Problem[];
}

export interface ToolUse {
  name: string;
  arguments: object;
  ok: boolean;
}

/** What a streaming reply waits for. */
export interface Waiting {
  status: string;
  tool?: string;
  progress?: { step: number; steps: number };
}

export type Mode = "auto" | "on" | "off";

/** As a turn's request names them. */
export interface Switches {
  thinking: boolean;
  web_search: "auto" | "always" | boolean;
  genui: Mode;
  /** Empty leaves the choice to the server. */
  model: string;
}

export interface Message {
  /** Absent until the server has named it. */
  id?: string;
  role: string;
  content: string;
  reasoning?: string;
  files?: StoredFile[];
  /** Images that other clients stored in the message itself. */
  imageCount?: number;
  versions?: string[];
  switches?: Partial<Omit<Switches, "web_search">> & { webSearch?: Switches["web_search"] };
  status?: "streaming" | "complete" | "stopped" | "failed";
  model?: string;
  usage?: { completionTokens?: number };
  sources?: Source[];
  tools?: ToolUse[];
  warnings?: Problem[];
  error?: Problem;
  /** On the last message: the reply of an edit or a regeneration that has no text yet. */
  pendingReplyId?: string;
  waiting?: Waiting;
}

/** What a user writes. `images` are the places of the inline images that an edit keeps. */
export interface Writing {
  message: string;
  files: StoredFile[];
  images?: number[];
}

/** A new question; with `fromId` an edit; with `fromId` alone a regeneration. */
export type Turn = Partial<Writing> & { fromId?: string };
