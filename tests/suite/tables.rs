//! The tables of existing databases. Each check runs on SQLite, and where there are servers on PostgreSQL and MySQL.

use grasp::vfs::conformance::check_reading;

use crate::servers::{provider, server, unique};
use crate::support::{Run, Sandbox};

const SHOP: &str = r#"
CREATE TABLE people (id BIGINT PRIMARY KEY, name VARCHAR(40), photo $BLOB);
INSERT INTO people VALUES (1, 'Zoë "Z", O''Neil', $BYTES), (2, '', NULL), (9007199254740993, 'line
ame', NULL);
CREATE TABLE $Qodd "name/x$Q (a VARCHAR(20), b INT, PRIMARY KEY (a, b));
INSERT INTO $Qodd "name/x$Q VALUES ('x,y/z', 1), ('', 2), ('..', 3), ('50%', 4);
CREATE TABLE words (word VARCHAR(20) PRIMARY KEY);
INSERT INTO words VALUES ('schema'), ('new'), ('Alpha'), ('.hidden');
CREATE VIEW names AS SELECT name FROM people WHERE name <> '';
"#;

struct Database {
    sandbox: Sandbox,
    source: String,
}

impl Database {
    /// A new database on the server that `variable` names, or with none in SQLite.
    fn new(variable: Option<&str>) -> Database {
        let (sandbox, name) = (Sandbox::new(), unique());
        sandbox.write("shop.db", "");
        let source = variable.map(server).map_or("sqlite:shop.db".into(), |url| {
            sandbox.script(&[&format!("/d:{url}:rw")], &format!("sql /d 'CREATE DATABASE {name}'")).ok();
            format!("{}/{name}", url.rsplit_once('/').unwrap().0)
        });
        let (blob, bytes, quote) = match &source[..5] {
            "postg" => ("BYTEA", r"'\x00ffbeef'", "\""),
            _ => ("BLOB", "x'00ffbeef'", "`"),
        };
        let shop = SHOP.replace("$BLOB", blob).replace("$BYTES", bytes).replace("$Q", quote);
        let shop = if quote == "\"" { shop.replace("odd \"", "odd \"\"") } else { shop };
        sandbox.run_with_input(&["-m", &format!("/d:{source}:rw"), "-c", "sql /d"], shop).ok();
        Database { sandbox, source }
    }

    fn read(&self, script: &str) -> Run {
        self.sandbox.script(&[&format!("/d:{}", self.source)], script)
    }

    fn write(&self, script: &str) -> Run {
        self.sandbox.script(&[&format!("/d:{}:rw", self.source)], script)
    }
}

fn rows_are_files(db: &Database) {
    assert_eq!(check_reading(&*provider(&db.source, &db.sandbox.path(""))).unwrap(), 13);
    assert_eq!(
        db.read("echo odd*/* words/* names/*").ok(),
        "odd \"name%2Fx/%,2.json odd \"name%2Fx/%2E%2E,3.json odd \"name%2Fx/50%25,4.json odd \"name%2Fx/x%2Cy%2Fz,1.json \
         words/%2Ehidden.json words/%6Eew.json words/%73chema.json words/Alpha.json names/1.json names/2.json\n"
    );
    let lines = r#"{"id":1,"name":"Zoë \"Z\", O'Neil","photo":"\\x00ffbeef"}
{"id":2,"name":"","photo":null}
{"id":9007199254740993,"name":"line\name","photo":null}
"#;
    assert_eq!(db.read("cat people/*").ok(), lines);
    assert_eq!(db.read("sort people/rows.jsonl").ok(), lines);
    let csv = "id,name,photo\n1,\"Zoë \"\"Z\"\", O'Neil\",\\x00ffbeef\n2,\"\",\n9007199254740993,\"line\name\",\n";
    assert_eq!(db.read("cat people/rows.csv").ok(), csv);
    assert_eq!(db.read("sql /d 'SELECT * FROM people ORDER BY id' --csv").ok(), csv);
    assert_eq!(
        db.read("stat -c %s people/rows.csv; jq -c .primaryKey odd*/schema.json").ok(),
        format!("{}\n[\"a\",\"b\"]\n", csv.len())
    );
    assert_eq!(db.read("ls people/01.json words/alpha.json people/x.json 2>&1 | grep -c 'No such'").ok(), "3\n");
}

fn grep_loses_no_match(db: &Database) {
    let patterns =
        r#"name Neil 'ë \\"Z' null ffbeef x00ff 9007199 'Alpha|line' '"id":2,' 'line.name' 50% absent alpha"#;
    let search = |folder| format!("cd {folder}; for p in {patterns}; do grep -rE \"$p\"; grep -riE \"$p\"; done; true");
    assert_eq!(db.read(&search("/d")).ok(), db.read(&format!("cp -r /d /tmp/d; {}", search("/tmp/d"))).ok());
    assert_eq!(db.read("grep -rc Neil people | grep -c :1; grep -rl Neil people").ok(), "1\npeople/1.json\n");
}

fn read_only_holds(db: &Database) {
    for script in ["rm people/1.json", "sql /d 'DELETE FROM people'", "sql /d 'SELECT 1; COMMIT; DROP VIEW names'"] {
        assert_ne!(db.read(script).status, 0);
    }
    // Each is valid on some of the three, where the database itself refuses it.
    db.read("sql /d 'WITH gone AS (DELETE FROM people RETURNING id) SELECT * FROM gone'").fails_with("sql:");
    db.read("sql /d 'WITH one AS (SELECT 1) DELETE FROM people'").fails_with("sql:");
    assert_eq!(db.read("ls people | wc -l").ok(), "3\n");
    db.write("sql /d \"ATTACH 'other.db' AS other\"").fails_with("host's files");
    db.write("sql /d \"LOAD DATA LOCAL INFILE 'shop.db' INTO TABLE words\"").fails_with("host's files");
    db.write("sql /d \"VACUUM INTO 'other.db'\"").fails_with("sql:");
    assert!(!db.sandbox.path("other.db").exists());
}

fn rows_are_written(db: &Database) {
    let script = r#"cd people; sed -i s/Neil/Hara/ 1.json; echo '{"name": "a\\'\''b?"}' > 5.json; mv 5.json 6.json; rm 2.json
        printf '{"id":7}\n{"id":8}\n' >> rows.jsonl; cat 1.json 6.json; echo *"#;
    let expected = r#"{"id":1,"name":"Zoë \"Z\", O'Hara","photo":"\\x00ffbeef"}
{"id":6,"name":"a\\'b?","photo":null}
1.json 6.json 7.json 8.json 9007199254740993.json
"#;
    assert_eq!(db.write(script).ok(), expected);
    let before = db.read("cat people/*").ok();
    for (script, words) in [
        ("echo nonsense > people/1.json", "JSON object"),
        ("echo '{\"age\":1}' > people/1.json", "no column 'age'"),
        ("echo '{\"id\":3}' > people/1.json", "must be the row's key"),
        ("echo '{\"id\":20} {\"id\":1}' >> people/rows.jsonl", "write error"),
        ("rm -r people", "dropped by sql"),
        ("rm names/1.json", "no key"),
        ("sql /d 'BEGIN; DELETE FROM people'", "left open"),
    ] {
        db.write(script).fails_with(words);
    }
    assert_eq!(db.read("cat people/*").ok(), before);
}

#[test]
fn an_overlay_shows_a_row_as_it_will_be_applied() {
    let db = Database::new(None);
    let run = |script| db.sandbox.script(&["--admin", "/d:sqlite:shop.db:cow=memfs"], script);
    run("rm -r people; changes apply; cat people/2.json >&2; false").fails_with(r#"{"id":2,"#);
    let script = r#"echo '{"name":"B"}' > people/2.json; cat people/2.json; changes apply; cat people/2.json"#;
    assert_eq!(run(script).ok(), "{\"id\":2,\"name\":\"B\",\"photo\":null}\n".repeat(2));
}

#[test]
fn no_empty_condition_stands_for_every_row() {
    let db = Database::new(None);
    for filter in ["{}", r#"{"$and":[]}"#, r#"{"$and":[{}]}"#, r#"{"$or":[{}]}"#] {
        db.write(&format!("run people/.actions/delete_where --where '{filter}'")).fails_with("every row");
    }
}

#[test]
fn an_export_holds_no_formula_and_imports_as_it_was() {
    let script = r#"sql . "DELETE FROM words; INSERT INTO words VALUES ('=1+1'), ('''@a'), ('''b')" > /dev/null
        run words/.actions/export --format csv | tee /tmp/sheet; sql . 'DELETE FROM words' > /dev/null
        run words/.actions/import --format csv --data "$(< /tmp/sheet)" > /dev/null; sort words/rows.csv"#;
    assert_eq!(Database::new(None).write(script).ok(), "word\n'=1+1\n''@a\n'b\n'@a\n'b\n=1+1\nword\n");
}

fn actions_run(db: &Database) {
    let script = r#"set -e; do_it() { run "$1/.actions/$2" "$3" > /dev/null; }
        do_it . create_table '{"name":"t","columns":[{"name":"id","type":"INTEGER","primaryKey":true,"autoIncrement":true},{"name":"n","type":"INT"}]}'
        run t/.actions/insert '{"data":{"n":10}}' | jq -r .name
        do_it t bulk_insert '{"rows":[{"n":20},{"n":30}]}'
        do_it t/3.json duplicate '{}'
        do_it t add_column '{"name":"note","type":"VARCHAR(9)","defaultValue":"x"}'
        do_it t import '{"format":"csv","data":"\ufeffid,note\r\n1,é\r\n","onConflict":"replace"}'
        do_it t create_index '{"name":"by_n","columns":["n"]}'
        do_it t update_where '{"where":{"$or":[{"n":20},{"n":null}]},"data":{"n":25}}'
        do_it t delete_where '{"where":{"id":{"$in":[3]}}}'
        run t/.actions/query '{"where":{"n":{"$between":[10,25]}},"orderBy":[["n","desc"]]}'
        run t/.actions/count | jq .count; jq -r '.indexes[] | select(.unique | not) | .name' t/schema.json
        do_it . drop_table '{"name":"t"}'; ! test -e t"#;
    let rows = r#"{"rows":[{"id":2,"n":25,"note":"x"},{"id":1,"n":10,"note":"é"}],"count":2}"#;
    assert_eq!(db.write(script).ok(), format!("1.json\n{rows}\n3\nby_n\n"));
    db.sandbox
        .run_mount(
            &format!("source = '{}'\nmode = 'rw'\nactions = 'standard'", db.source),
            "sql /m 'DELETE FROM words'",
        )
        .fails_with("severity");
    db.sandbox
        .run_mount(&format!("source = '{}'\nrules = {{ words = 'hidden' }}", db.source), "sql /m 'SELECT * FROM words'")
        .fails_with("rules");
    db.sandbox
        .run_mount(
            &format!("source = '{}'\nrules = {{ 'people/1.json' = 'hidden' }}", db.source),
            "cat people/rows.csv",
        )
        .fails_with("No such file");
}

fn check_all(variable: Option<&str>) {
    let db = Database::new(variable);
    for check in [rows_are_files, grep_loses_no_match, read_only_holds, rows_are_written, actions_run] {
        check(&db);
    }
}

#[test]
fn on_sqlite() {
    check_all(None);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn on_postgres() {
    check_all(Some("GRASP_TEST_POSTGRES"));
    let script = r#"sql . "CREATE TABLE parent (n INT); CREATE TABLE child () INHERITS (parent); INSERT INTO child VALUES (1);
        CREATE TABLE twice (n INT, m INT GENERATED ALWAYS AS (n * 2) STORED); INSERT INTO twice VALUES (2)" > /dev/null
        cat {parent,child,twice}/rows.csv"#;
    assert_eq!(Database::new(Some("GRASP_TEST_POSTGRES")).write(script).ok(), "n\n1\nn\n1\nn,m\n2,4\n");
}

#[test]
#[ignore = "needs MariaDB"]
fn on_mysql() {
    check_all(Some("GRASP_TEST_MYSQL"));
}

#[test]
fn sqlite_keys_of_mixed_types_or_none_stay_distinct() {
    let script = r#"sql /d "CREATE TABLE mixed (k PRIMARY KEY); INSERT INTO mixed VALUES (1), ('1'), (x'31'), (1.5);
        CREATE TABLE nulls (k TEXT PRIMARY KEY); INSERT INTO nulls VALUES (NULL), (NULL)"; grep -r . mixed nulls"#;
    let expected = r#"mixed/%31.json:{"k":"1"}
mixed/%x31.json:{"k":"\\x31"}
mixed/1.5.json:{"k":1.5}
mixed/1.json:{"k":1}
nulls/%r1.json:{"k":null}
nulls/%r2.json:{"k":null}
"#;
    assert_eq!(Database::new(None).write(script).ok(), expected);
}

#[test]
fn an_endless_view_is_streamed_and_can_be_stopped() {
    let script =
        "sql /d 'CREATE VIEW v AS WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c) SELECT n FROM c'
        head -2 v/rows.csv; timeout 0.1 sql /d 'SELECT max(n) FROM v' > /dev/null; echo $?";
    assert_eq!(Database::new(None).write(script).ok(), "n\n1\n124\n");
}

#[test]
fn an_overlay_refuses_what_would_leave_its_changes_out() {
    let database = Database::new(None);
    let run = |script: &str| database.sandbox.script(&["/d:sqlite:shop.db:cow=memfs"], script);
    for command in ["cat people/rows.csv", "cat people/rows.jsonl", "people/.actions/count", "sql /d 'select 1'"] {
        run(&format!("{command} > /dev/null")).ok();
        run(&format!("rm people/2.json; {command}")).fails_with("leave out the changes");
    }
    run("rm people/2.json; cat words/rows.csv").ok();
    run("echo '{}' >> people/rows.jsonl").fails_with("stands for others");
}

#[test]
fn a_hidden_row_is_hidden_under_every_name() {
    let database = Database::new(None);
    for pattern in ["/people/1.json", "1*"] {
        let settings = format!("source = 'sqlite:shop.db'\nrules = {{ '{pattern}' = 'hidden' }}");
        for file in ["people/1.json", "people/1", "%70eople/1.json", "people/rows.csv", "%70eople/rows.csv"] {
            database.sandbox.run_mount(&settings, &format!("cat {file}")).fails_with("No such file");
        }
        database.sandbox.run_mount(&settings, "cat people/2").ok();
    }
}

#[test]
fn the_rows_of_a_view_follow_a_write_at_once() {
    let script =
        r#"cat names/{1,2} | wc -l; echo '{"name": "A"}' > people/2.json; cat names/1.json; cat names/* | wc -l"#;
    assert_eq!(Database::new(None).write(script).ok(), "2\n{\"name\":\"A\"}\n3\n");
}

#[test]
fn a_null_key_renames_no_other_row() {
    let sandbox = Sandbox::new();
    sandbox.write("t.db", "");
    let script = r#"sql . $'-- a comment\nCREATE TABLE k (id TEXT PRIMARY KEY, v)'
        echo '{"id":"2","v":"two"} {"id":"1","v":"one"} {"v":9}' >> k/rows.jsonl; ls k
        mv k/1.json k/2.json; rm k/1.json; mv k/%r3.json k/x.json
        sed s/two/2/ k/2.json | diff -u k/2.json - | patch -s k/2.json; cat k/*"#;
    let run = sandbox.script(&["/d:sqlite:t.db:rw"], script);
    assert_eq!(
        run.stdout, "%r3.json\n1.json\n2.json\n{\"id\":\"2\",\"v\":\"2\"}\n{\"id\":\"x\",\"v\":9}\n",
        "{}",
        run.stderr
    );
    sandbox.script(&["/d:sqlite:t.db:cow=memfs"], "echo {} > k/new.json").fails_with("stands for others");
}
