"""Notices when MariaDB changes something that src/mariadb/workarounds relies on.

The SQL tests show that each remedy works. They would go on passing if the server fixed the bug, or
changed an internal in a way that they happen to miss. So each workaround also pins the passages of
the server's source that it was written for. When one no longer matches, read the server's new code,
and then change or delete the workaround.
"""

import re
from dataclasses import dataclass
from pathlib import Path

import pytest

from harness.server_source import server_source

ROOT = Path(__file__).parents[2]
WORKAROUNDS = ROOT / "src" / "mariadb" / "workarounds"


@dataclass(frozen=True)
class Passage:
    """In sql/FILE, the function that starts with `function` has `has`, and lacks `lacks`.

    Both are regular expressions, for code with no comments and single spaces.
    """

    file: str
    function: str
    has: str
    lacks: str | None = None

    def __str__(self):
        return f"{self.file}:{self.function}"


PASSAGES = {
    "background_session.h": [
        Passage(
            "sql_class.cc",
            "MYSQL_THD create_background_thd(",
            r"my_thread_init\(\);.*new THD.*THD_count::count--;.*thd->mysys_var=",
        ),
        Passage(
            "sql_class.cc",
            "void destroy_background_thd(",
            r"thd_attach_thd\(thd\);.*delete thd;.*my_thread_end\(\);",
        ),
        Passage(
            "sql_class.cc",
            "void THD::store_globals(",
            r"set_current_thd\(this\);.*mysys_var= ?my_thread_var;",
        ),
    ],
    "bulk_copy.h": [
        Passage(
            "sql_table.cc",
            "copy_data_between_tables(",
            r"HA_EXTRA_BEGIN_COPY.*alt_error= to->file->extra\(HA_EXTRA_END_COPY\);"
            r".*copy_data_error_ignore\(error, false, to,",
        ),
    ],
    "ddl_log.h": [
        Passage(
            "ddl_log.cc", "int ddl_log_execute_recovery(", "entry_type == DDL_LOG_EXECUTE_CODE"
        ),
        Passage(
            "sql_partition.cc",
            "static bool write_log_drop_frm(",
            r"error: release_part_info_log_entries\(drop_chain->list\);",
        ),
    ],
    "definition_files.h": [
        Passage("unireg.cc", "LEX_CUSTRING build_frm_image(", "EXTRA2_TABLEDEF_VERSION"),
        Passage("unireg.cc", "LEX_CUSTRING build_frm_image(", "EXTRA2_DEFAULT_PART_ENGINE"),
        Passage(
            "ha_partition.cc",
            "bool ha_partition::create_handler_file(",
            r"int4store\(file_buffer \+ PAR_NUM_PARTS_OFFSET, tot_parts\)",
        ),
    ],
    "forwarding_handler.h": [
        Passage(
            "sql_partition_admin.cc",
            "bool compare_table_with_partition(",
            r"\(ha_partition ?\*\) ?\(part_table->file\)",
        ),
        Passage(
            "sql_partition_admin.cc",
            "bool Sql_cmd_alter_table_truncate_partition::execute(",
            r"lock_tables\(.*\(ha_partition ?\*\) first_table->table->file;",
        ),
        Passage(
            "sql_table.cc",
            "bool mysql_write_frm(",
            r"WFRM_WRITE_CONVERTED_TO\).*\(ha_partition ?\*\) ?\(lpt->table->file\)",
        ),
    ],
    "hidden_table.h": [
        Passage(
            "table.cc",
            "int TABLE_SHARE::init_from_sql_statement_string(",
            r"hton= plugin_hton\(db_plugin\);.*init_from_binary_frm_image\(thd, write,",
        ),
        Passage(
            "table.cc",
            "enum open_frm_error open_table_from_share(",
            r"if \(db_stat\) \{.*ha_open\(outparam, share->normalized_path\.str,",
        ),
    ],
    "innodb_hooks.h": [
        Passage(
            "handler.cc", "handler *get_new_handler(", r"db_type->create\(db_type, share, alloc\)"
        ),
        Passage("handler.cc", "handler *handler::clone(", r"get_new_handler\(table->s, mem_root,"),
        Passage("handler.cc", "int ha_delete_table(", r"hton->drop_table\(hton, \w+\)"),
        Passage(
            "ha_partition.cc",
            "partition_notify_tabledef_changed(",
            r"static_cast<ha_partition ?\*> ?\(file\)",
        ),
    ],
    # InnoDB's source is not downloaded, so this pins only how the settings are reached.
    "innodb_settings.h": [
        Passage(
            "sql_plugin.cc",
            "const uchar* sys_var_pluginvar::do_value_ptr(",
            r"result= real_value_ptr\(thd, type\);.*return result;",
        ),
    ],
    "online_copy.h": [
        Passage("sql_table.cc", "bool mysql_alter_table(", r"upgrade_shared_lock.*SHARED_NO_WRITE"),
    ],
    "partitioned_alter.h": [
        Passage(
            "ddl_log.cc",
            "bool ddl_log_alter_table(",
            r"ha_resolve_storage_engine_name\(partition_underlying_hton\)",
        ),
        Passage("sql_alter.cc", "Alter_table_ctx::Alter_table_ctx(THD", '"%s-alter-%lx-%llx"'),
        Passage("sql_table.cc", "bool mysql_alter_table(", '"%s-backup-%lx-%llx"'),
        Passage("sql_class.cc", "MYSQL_THD create_background_thd(", "new THD"),
    ],
    "row_event_filter.h": [
        Passage(
            "log_event_server.cc",
            "int Rows_log_event::do_apply_event(",
            r"if \(ptr->parent_l\) continue;",
        ),
    ],
    "shadow_guard.h": [
        Passage("sql_table.cc", "bool mysql_write_frm(", r"int error= 0;.*int error= writefile\("),
    ],
    "snapshot_order.h": [
        Passage("handler.cc", "int ha_start_consistent_snapshot(", "snapshot_handlerton"),
    ],
    "statement_audit.h": [
        Passage("log.cc", "bool LOGGER::general_log_write(", "mysql_audit_general_log"),
        Passage(
            "sql_base.cc",
            "Open_table_context::recover_from_failed_open(",
            r"lock_table_names\(m_thd, m_thd->lex->create_info, m_failed_table",
        ),
    ],
    "handler_calls.h": [
        Passage(
            "ha_partition.cc",
            "int ha_partition::open(",
            r"if \(!bitmap_is_set\(&m_is_clone_of->m_opened_partitions, i\)\) \{"
            r"(?:(?!name_buffer_ptr).)*continue;",
        ),
        Passage(
            "table.cc",
            "int TABLE_SHARE::init_from_binary_frm_image(",
            r"part_of_sortkey\.set_bit\(key\).*parse_engine_table_options\(",
        ),
        Passage(
            "opt_range.cc",
            "int QUICK_SELECT_DESC::get_next(",
            r"ha_index_last\(record\)\)+ DBUG_RETURN\(local_error\);",
        ),
        Passage("sql_parse.cc", "mysql_execute_command(", r"thd->reset_kill_query\(\);"),
        Passage(
            "sql_join_cache.cc",
            "int JOIN_TAB_SCAN_MRR::next(",
            r"multi_range_read_next\(\(range_id_t\*\)ptr\) \? -1 : 0;",
        ),
        Passage(
            "sql_table.cc",
            "copy_data_between_tables(",
            r"extra\(HA_EXTRA_ABORT_COPY\).*mysql_trans_commit_alter_copy_data\(thd",
        ),
        Passage(
            "ddl_log.cc",
            "static int ddl_log_execute_action(",
            r"ddl_log_entry->name= ddl_log_entry->from_name; execute_rename_table",
        ),
    ],
    "parallel_replication.h": [
        Passage("sql_class.cc", "thd_rpl_deadlock_check(MYSQL_THD thd, MYSQL_THD other", "kill"),
        Passage("rpl_parallel.cc", "retry_event_group(", "goto do_retry;", lacks="abort_slave"),
    ],
    "query_plan.h": [
        Passage(
            "sql_select.cc",
            "void set_postjoin_aggr_write_func(",
            r"table->group && tmp_tbl->sum_func_count && !tmp_tbl->precomputed_group_by",
        ),
        Passage("sql_select.cc", "Next_select_func setup_end_select_func(", "end_send_group"),
        Passage("item_sum.cc", "void Item_sum_count::direct_add(", "direct_count= add_count;"),
        Passage("item_sum.cc", "void Item_sum_sum::direct_add(my_decimal", "direct_added= TRUE;"),
    ],
    "repeated_ddl.h": [
        Passage("rpl_rli.cc", "bool Relay_log_info::stmt_done(", r"record_and_update_gtid\("),
    ],
    "statement_end.h": [
        Passage("sql_class.cc", "void Query_arena::free_items(", r"free_list->delete_self\(\);"),
        Passage("sql_class.cc", "void THD::cleanup_after_query(", r"free_items\(\);"),
        Passage("item.h", "  void delete_self(", r"cleanup\(\); delete this;"),
    ],
    "statement_hook.h": [
        Passage(
            "log_event_server.cc",
            "int Query_log_event::do_apply_event(rpl_group_info *rgi,",
            r"MYSQL_START_STATEMENT\(&thd->m_statement_state,.*mysql_parse\(",
        ),
        Passage(
            "sql_parse.cc",
            "void mysql_parse(",
            r"MYSQL_REFINE_STATEMENT\(.*if \(likely\(! ?thd->is_error\(\)\)\)"
            r".*mysql_execute_command",
        ),
        Passage("sql_class.cc", "MYSQL_THD create_thd(", "new THD"),
        Passage("sql_class.cc", "void destroy_thd(MYSQL_THD", "delete thd;"),
    ],
    "tier_mark.h": [
        Passage(
            "unireg.cc",
            "static bool pack_expression(",
            r"q_append\(\(char\) type\); buf->q_append2b\(field_nr\);.*buf->q_append2b\(0\);"
            r" buf->q_append\(\(char\) ?vcol->name\.length\); buf->q_append\(&vcol->name\);"
            r".*vcol->print\(buf\);",
        ),
        Passage(
            "table.cc",
            "bool parse_vcol_defs(",
            r"table->s->vcol_defs\.str;.*case VCOL_CHECK_TABLE: vcol= unpack_vcol_info_from_frm\("
            r".*if \(!vcol\) goto end;",
        ),
        Passage(
            "table.cc",
            "enum open_frm_error open_table_from_share(",
            r"get_new_handler\(share,.*if \(parse_vcol_defs\([^{]*\{[^}]*goto err;",
        ),
    ],
    "tc_log.h": [
        Passage(
            "log.cc",
            "int TC_LOG_MMAP::recover(",
            r"ha_recover\(&xids\)",
            lacks="ha_recover_complete",
        ),
    ],
}
# The source of mariadb-backup is not downloaded. Its tests run the real program, and fail as soon
# as it stops copying the links.
NOT_PINNED = {"backup_links.h"}


def body_of(passage):
    """The function's code, up to the first brace that is indented like its first line."""
    text = (server_source() / "sql" / passage.file).read_text(errors="replace")
    indent = " " * (len(passage.function) - len(passage.function.lstrip()))
    start = re.escape(passage.function)
    found = re.search(rf"^{start}[^;{{]*\{{.*?^{indent}\}}", text, re.MULTILINE | re.DOTALL)
    assert found, f"sql/{passage.file} no longer defines {passage.function}"
    return " ".join(re.sub(r"/\*.*?\*/|//[^\n]*", " ", found[0], flags=re.DOTALL).split())


@pytest.mark.parametrize("passage", [one for some in PASSAGES.values() for one in some], ids=str)
def test_the_server_still_has_the_passage(passage):
    body = body_of(passage)
    assert re.search(passage.has, body)
    assert passage.lacks is None or not re.search(passage.lacks, body)


def test_every_workaround_pins_a_passage():
    assert {path.name for path in WORKAROUNDS.glob("*.h")} == PASSAGES.keys() | NOT_PINNED


@pytest.mark.parametrize("header", sorted(WORKAROUNDS.glob("*.h")), ids=lambda path: path.name)
def test_every_workaround_gives_its_reason_and_its_test(header):
    text = header.read_text()
    entries = text.count("// Server:")
    assert entries > 0
    assert "// Versions:" in text
    assert [text.count(f"// {label}:") for label in ("Source", "Remedy")] == [entries, entries]
    tests = re.findall(r"^// Tested by: (.*)$", text, re.MULTILINE)
    assert len(tests) == entries
    named = [name for line in tests for name in re.findall(r"tests/[\w/]+\.py", line)]
    assert len(named) >= entries
    assert [name for name in named if not (ROOT / name).exists()] == []
