import { offline, readRefusal } from "./errors";
import { checkSession, owner } from "./session";

interface Call {
  method?: string;
  json?: unknown;
  headers?: Record<string, string>;
  signal?: AbortSignal;
}

export interface Paged<T> {
  body: T;
  /** The path of the next page. */
  next?: string;
}

async function accepted(answer: Response): Promise<Response> {
  if (answer.ok) return answer;
  const error = await readRefusal(answer);
  checkSession(error);
  throw error;
}

/** Calls this site's API from the browser. Every failure is an ApiError that a user can read. */
export async function request(path: string, { json, ...call }: Call = {}): Promise<Response> {
  const headers = {
    "content-type": "application/json",
    "x-breeze-user": owner.get() ?? "",
    ...call.headers,
  };
  return accepted(
    await fetch(`/api${path}`, { ...call, headers, body: JSON.stringify(json) }).catch(offline),
  );
}

export async function requestPage<T>(path: string, call?: Call): Promise<Paged<T>> {
  const answer = await request(path, call);
  const query = /<[^?>]*(\?[^>]*)>; *rel="next"/.exec(answer.headers.get("link") ?? "")?.[1];
  return { body: await answer.json().catch(offline), next: query && path.split("?")[0] + query };
}

export async function requestJson<T>(path: string, call?: Call): Promise<T> {
  return (await requestPage<T>(path, call)).body;
}

/** Posts a file. Unlike fetch, XMLHttpRequest tells how much has been sent. */
export function upload(
  path: string,
  file: File,
  onProgress: (share: number) => void,
  signal: AbortSignal,
): Promise<Response> {
  const call = new XMLHttpRequest();
  call.open("POST", `/api${path}`);
  call.setRequestHeader("x-breeze-user", owner.get() ?? "");
  call.upload.onprogress = ({ loaded, total }) => onProgress(loaded / total);
  signal.addEventListener("abort", () => call.abort());
  return new Promise<void>((resolve) => {
    call.onloadend = () => resolve();
    call.send(file);
  }).then(() =>
    call.status ? accepted(new Response(call.responseText, { status: call.status })) : offline(),
  );
}

export function pause(ms: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, ms));
}
