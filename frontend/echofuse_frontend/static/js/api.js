// Calls to the REST API, made with the page's session.

export const CSRF_TOKEN = document.querySelector("meta[name=csrf-token]").content;
export const UNREACHABLE = "The server cannot be reached. Check the connection and try again.";

/** The header of a request that no person asked for, and that therefore does not keep the session open. */
export const BACKGROUND = { "X-Echofuse-Background": "1" };

/** An error whose message is fit to show, from the server's problem document if it sent one. */
function refusal(status, problem) {
  const message = problem?.detail ?? (status ? `The server answered with error ${status}.` : UNREACHABLE);
  return Object.assign(new Error(message), { status, problem });
}

/** On the sign-in page, a 401 is a wrong password rather than the end of a session. */
function sessionWasOpen() {
  return !document.querySelector(".gate");
}

/** Send `body` (FormData as it is, anything else as JSON) and return the parsed answer. */
export function api(method, url, body, onProgress, headers = {}) {
  // Unlike fetch, XMLHttpRequest reports the progress of an upload.
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open(method, url);
    request.responseType = "json";
    const isJson = body !== undefined && !(body instanceof FormData);
    if (isJson) request.setRequestHeader("Content-Type", "application/json");
    request.setRequestHeader("X-CSRF-Token", CSRF_TOKEN);
    for (const header of Object.entries(headers)) request.setRequestHeader(...header);
    request.upload.onprogress = (event) => onProgress?.(event.loaded / event.total);
    request.onloadend = () => {
      const { status, response } = request;
      if (status >= 200 && status < 300) resolve(response);
      else if (status === 401 && sessionWasOpen()) location.assign(`/sign-in?next=${location.pathname}`);
      else reject(refusal(status, response));
    };
    request.send(isJson ? JSON.stringify(body) : body);
  });
}

/** Read something again, unasked. */
export const poll = (url) => api("GET", url, undefined, undefined, BACKGROUND);

/** Whether a job has succeeded yet. If it never will, throw an error that says why. */
export function hasSucceeded({ state, finished_at, error }) {
  if (finished_at && state !== "succeeded") throw new Error(error ?? "The job was cancelled.");
  return state === "succeeded";
}

export async function waitForJob(id) {
  while (!hasSucceeded(await poll(`/api/v1/jobs/${id}?wait=30&result=false`)));
}
