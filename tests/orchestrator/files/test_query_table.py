"""`query_table` in a turn."""

from tests.fakes.documents import workbook

SALES = "Umsatz 2024\n\nDatum;Region;Revenue\n" + "".join(
    f"{1 + row % 28:02}.{1 + row % 3:02}.2024;{'NS'[row % 2]};1.000,10 €\n" for row in range(3000)
)
SALES += "Summe;;3.000.300,00 €\n"


def query(ollama, *statements):
    for sql in statements:
        ollama.script("acquire", tool_calls=[("query_table", {"sql": sql})])


async def test_a_chart_of_a_large_table_gets_exact_sums_after_a_wrong_query(owner, ollama):
    file_id = await owner.upload("Sales 2024.CSV", SALES)
    by_month = "SELECT substr(datum, 1, 7) AS month, sum({}) AS sum FROM sales_2024 GROUP BY 1"
    query(ollama, by_month.format("amount"), by_month.format("revenue"))
    reply = await owner.ask("Chart revenue by month", file_id)

    first, second, *_ = ollama.seen("acquire")
    assert "sales_2024, 3000 rows: datum (date: 2024-01-01 to 2024-03-28); region" in str(
        first.body
    )
    assert "no such column: amount" in second.prompt
    rows = "month | sum\n2024-01 | 1000100\n2024-02 | 1000100\n2024-03 | 1000100\n"
    assert rows in ollama.seen("answer")[0].prompt
    assert [use["ok"] for use in reply.done["tools"]] == [False, True]
    assert reply.done["sources"] == [{"title": "Sales 2024.CSV", "fileId": file_id}]
    assert reply.warnings == []


async def test_tables_of_several_files_join_and_say_what_is_doubtful_or_cut(owner, ollama):
    bosses = [["Region", "Boss", "Age"], ["N", "Ann", 40], ["S", "Bo", "young"], ["W", "Cy", 50]]
    files = [
        await owner.upload("sales.csv", SALES),
        await owner.upload("sales.xlsx", workbook(Bosses=bosses, Empty=[])),
    ]
    query(ollama, "SELECT boss FROM sales JOIN sales_bosses USING (region)")
    reply = await owner.ask("Who sold what?", *files)
    assert "boss\nAnn\n" in ollama.seen("answer")[0].prompt
    assert {"file_unclear", "table_cut"} <= set(reply.warnings)


async def test_only_the_turns_own_tables_are_offered(owner, ollama):
    await owner.upload("secret.csv", "a,b\nx,1")
    await owner.ask("Sum it today", await owner.upload("notes.txt", "Text"))
    assert not any("query_table" in str(call.body) for call in ollama.seen("acquire"))
    query(ollama, "SELECT * FROM secret")
    reply = await owner.ask("Sum it today", await owner.upload("open.csv", "a,b\ny,2"))
    assert reply.done["tools"][0]["ok"] is False


async def test_without_a_query_the_model_still_has_the_sums_and_is_told_not_to_add(owner, ollama):
    reply = await owner.ask("What is the revenue?", await owner.upload("a.csv", SALES))
    prompt = ollama.seen("answer")[0].prompt
    assert "A table of 3,000 rows, not counting totals" in prompt
    assert "Sums over all rows: Revenue: 3000300" in prompt
    assert "do not count or add up" in prompt
    assert reply.warnings == ["file_excerpted"]
