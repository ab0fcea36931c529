//! The store's tables. Stores of every released version must keep opening: to change anything here but to add a
//! table, raise [`FORMAT`] and write a migration.

use super::sql::Connection;
use crate::error::{Error, Result};

/// The version of the layout below, and of the encodings in `blocks` and `postings`.
pub const FORMAT: i64 = 1;

/// The statements that make a store. A database puts its own words for `$INT` (64 bits), `$ID` (such a primary key),
/// `$KEY` (up to 2,048 bytes that can be indexed), `$BLOB`, and `$CLUSTERED` (ends a table that is kept in key order).
#[rustfmt::skip]
pub const SCHEMA: &[&str] = &[
    // One row. Every id comes from `next_id`, under the write lock, so ids are in the order of their commits.
    "CREATE TABLE grasp_meta (format $INT NOT NULL, next_id $INT NOT NULL)",
    // One row a name. `place` is the folder, a NUL, and the name, so that a listing is one range of keys.
    "CREATE TABLE grasp_files (place $KEY PRIMARY KEY, inode $INT, kind $INT, mode $INT, links $INT, size $INT,
        content $INT, plain $INT, modified $INT, accessed $INT, changed $INT, turn $INT, target $BLOB) $CLUSTERED",
    "CREATE INDEX grasp_files_inode ON grasp_files (inode)",
    "CREATE INDEX grasp_files_content ON grasp_files (content, size)",
    "CREATE INDEX grasp_files_plain ON grasp_files (plain)",
    // A content only ever grows at its end, so a version of a file is a content and a size. A block has its bytes in
    // `data`, as LZ4, or shares those of the block `source`.
    "CREATE TABLE grasp_blocks (id $ID, content $INT, start $INT, size $INT, lines_before $INT, hash $INT, source $INT,
        data $BLOB)",
    "CREATE INDEX grasp_blocks_content ON grasp_blocks (content, start)",
    // The row of `grasp_files` as it was before `by_turn` changed it. A `kind` of 0 means that there was none.
    "CREATE TABLE grasp_history (id $ID, by_turn $INT, place $KEY, inode $INT, kind $INT, mode $INT, links $INT,
        size $INT, content $INT, plain $INT, modified $INT, accessed $INT, changed $INT, turn $INT, target $BLOB)",
    "CREATE INDEX grasp_history_place ON grasp_history (place)",
    // The turns that can be undone. Their history has ids above `first_id`.
    "CREATE TABLE grasp_turns (turn $ID, actor $KEY, first_id $INT, began $INT)",
    "CREATE INDEX grasp_turns_actor ON grasp_turns (actor, first_id)",
    // A segment indexes the blocks with ids from `first_id` to `last_id`, which `ids` lists.
    "CREATE TABLE grasp_segments (first_id $ID, last_id $INT, blocks $INT, shard_bits $INT, ids $BLOB)",
    // `id` is the segment's `first_id` shifted left by 16 bits, plus the number of the shard.
    "CREATE TABLE grasp_postings (id $ID, data $BLOB)",
    // Edges join inodes, so they follow moves. `made` and `removed` are turns.
    "CREATE TABLE grasp_edges (id $ID, source $INT, target $INT, kind $BLOB, made $INT, removed $INT)",
    "CREATE INDEX grasp_edges_source ON grasp_edges (source, target)",
    "CREATE INDEX grasp_edges_target ON grasp_edges (target)",
    "CREATE INDEX grasp_edges_removed ON grasp_edges (removed)",
    // The rest can be made again from the files. Each kind of thing derived, an aspect, has seen the changes with ids
    // below `since`, and has a row in `grasp_docs` for each file that it has read, named by its number and the path.
    "CREATE TABLE grasp_aspects (aspect $ID, since $INT, docs $INT, length $INT, dead $INT)",
    "CREATE TABLE grasp_docs (name $KEY PRIMARY KEY, id $INT, content $INT, size $INT, length $INT) $CLUSTERED",
    "CREATE INDEX grasp_docs_id ON grasp_docs (id)",
    "CREATE TABLE grasp_terms (id $ID, data $BLOB)",
    "CREATE TABLE grasp_mentions (doc $INT, kind $BLOB, target $KEY)",
    "CREATE INDEX grasp_mentions_doc ON grasp_mentions (doc)",
    "CREATE INDEX grasp_mentions_target ON grasp_mentions (target)",
    "CREATE TABLE grasp_vectors (model $INT, doc $INT, data $BLOB, PRIMARY KEY (model, doc))",
    "INSERT INTO grasp_aspects VALUES (1, 0, 0, 0, 0), (2, 0, 0, 0, 0)",
    // What other mounts keep here for when their sources are down.
    "CREATE TABLE grasp_cache (name $KEY PRIMARY KEY, saved $INT, size $INT, data $BLOB)",
    "CREATE INDEX grasp_cache_saved ON grasp_cache (saved, size)",
    "INSERT INTO grasp_files VALUES ($EMPTY, 1, 2, 493, 1, 0, 0, 1, 0, 0, 0, 0, $EMPTY)",
    "INSERT INTO grasp_meta VALUES (1, 2)",
];

/// [`SCHEMA`] with a database's own words, among them that for `$EMPTY` bytes.
pub fn statements(words: &[(&str, &str)]) -> impl Iterator<Item = String> {
    SCHEMA
        .iter()
        .map(|statement| words.iter().fold((*statement).to_owned(), |sql, (name, word)| sql.replace(name, word)))
}

/// Refuses a store of a format that this version does not know.
pub fn check_format(connection: &mut dyn Connection) -> Result<()> {
    match connection.integer("SELECT format FROM grasp_meta", &[])? {
        FORMAT => Ok(()),
        other => Err(Error::unsupported(format!("the store has format {other}, and this grasp knows only {FORMAT}"))
            .hint("use a newer grasp")),
    }
}
