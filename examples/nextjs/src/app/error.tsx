"use client";

import { Outage } from "@/components/outage";

export default function ErrorPage() {
  return <Outage message="This page ran into a fault. What you typed is kept." />;
}
