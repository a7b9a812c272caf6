import NextAuth from "next-auth";
import { NextRequest } from "next/server";

import { authOptions } from "@/server/auth";
import { smallBody } from "@/server/gateway";

type Context = RouteContext<"/api/auth/[...nextauth]">;

export function GET(request: NextRequest, context: Context) {
  return NextAuth(request, context, authOptions());
}

export async function POST(request: NextRequest, context: Context) {
  const body = await smallBody(request);
  if (body instanceof Response) return body;
  const { url, method, headers } = request;
  return NextAuth(new NextRequest(url, { method, headers, body }), context, authOptions());
}
