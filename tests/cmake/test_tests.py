"""CTest's and lit's verdicts."""

from cmake.outcomes import names_of_tests_run, statuses

DETAILED = ("//...", "--test_summary=detailed", "-k")


def test_properties_keep_their_meaning(project, sandbox):
    lists = """
        function(check name script)
          add_test(NAME ${name} COMMAND sh -c "${script}")
          if(ARGN)
            set_tests_properties(${name} PROPERTIES ${ARGN})
          endif()
        endfunction()
        add_custom_target(clash)
        check(clash "test $PWD = ${B}")
        check("odd: [=[name]=] (x)" "test $A = 'a)\\"b'" ENVIRONMENT "A=a)\\"b")
        check(will_fail false WILL_FAIL ON)
        check(wrong_words "echo no" PASS_REGULAR_EXPRESSION yes)
        check(skips "exit 5" SKIP_RETURN_CODE 5)
        check(exits_77 "exit 77")
        check(disabled false DISABLED ON)
        check(slow "sleep 20" TIMEOUT 0.1)
        check(lacks_file true REQUIRED_FILES nothing)
        check(set_up "touch fixture" FIXTURES_SETUP f)
        check(uses "mv fixture used" FIXTURES_REQUIRED f)
        check(clean_up "rm used" FIXTURES_CLEANUP f)
        check(bad_set_up false FIXTURES_SETUP g)
        check(uses_bad true FIXTURES_REQUIRED g)
        check(second "cat first" DEPENDS first)
        check(first "touch first && false")
        add_test(NAME not_listed CONFIGURATIONS Other COMMAND false)
        add_subdirectory(inner)
    """
    workspace = project(lists, {"inner/CMakeLists.txt": 'add_test(inner sh -c "test $PWD = ${B}/inner")'})
    found = statuses(workspace.test(*DETAILED, code=3, env=sandbox))
    passed = {
        "clash_test",
        "odd_ [=[name]=] (x)",
        "will_fail",
        "set_up",
        "uses",
        "clean_up",
        "second",
        "inner",
    }
    failed = {"wrong_words", "exits_77", "slow", "lacks_file", "bad_set_up", "uses_bad", "first"}
    expected = dict.fromkeys(passed, "PASSED") | dict.fromkeys(failed, "FAILED")
    assert found == expected | {"skips": "SKIPPED", "disabled": "SKIPPED"}


def test_a_pass_is_reused_until_something_that_it_read_changes(project):
    lists = """
        add_test(NAME a COMMAND grep good ${S}/a.txt)
        add_test(NAME b COMMAND sh -c "grep good b.txt && ! test -e $(echo ${S}/fo)o")
        add_custom_command(OUTPUT b.txt COMMAND cp ${S}/b.in b.txt)
        add_custom_target(copies ALL DEPENDS b.txt)
    """
    workspace = project(lists, {"a.txt": "good", "b.in": "good", "README": "some"})
    assert names_of_tests_run(workspace.test()) == ["a", "b"]
    assert names_of_tests_run(workspace.write({"README": "more"}).test()) == []
    assert names_of_tests_run(workspace.write({"b.in": "good too"}).test()) == ["b"]
    workspace.restart()
    lists = workspace.root / "CMakeLists.txt"
    lists.write_text(f"# moves every line\n{lists.read_text()}add_test(NAME c COMMAND true)\n")
    assert names_of_tests_run(workspace.test()) == ["c"]
    assert names_of_tests_run(workspace.write({"a.txt": "bad"}).test(code=3)) == ["a"]
    assert statuses(workspace.write({"foo": ""}).test("//:b", code=3)) == {"b": "FAILED"}


def test_labels_and_test_tags_become_tags(project):
    lists = """
        add_test(NAME a COMMAND true)
        add_test(NAME b COMMAND true)
        set_tests_properties(a PROPERTIES LABELS manual)
        set_tests_properties(b PROPERTIES LABELS slow)
    """
    workspace = project(lists, attributes='test_tags = {"slow": ["manual"]}')
    assert names_of_tests_run(workspace.test()) == ["a"]
    assert "neither a test's name" in project(lists, attributes='test_tags = {"slo": []}').fails()


def test_cases_that_are_discovered_after_the_build(project):
    lists = "include(GoogleTest)\nadd_executable(lists lists.c)\ngtest_discover_tests(lists)"
    source = r"""
        #include <stdio.h>
        #include <string.h>
        int main(int count, char **words) {
          if (strstr(words[1], "list")) puts("Suite.\n  Good\n  Bad\n  DISABLED_Off\n  Skips");
          if (strstr(words[1], "Skips")) puts("[  SKIPPED ]");
          return strstr(words[1], "Bad") != 0;
        }
    """
    workspace = project(lists, {"lists.c": source}, "C")
    assert statuses(workspace.test(*DETAILED, code=3)) == {
        "lists_test": "FAILED",
        "Suite.Good": "PASSED",
        "Suite.Bad": "FAILED",
        "Suite.Off": "SKIPPED",
        "Suite.Skips": "SKIPPED",
    }
    workspace.test("//:lists_test", "--test_filter=Good")


def test_what_a_folder_says_of_all_its_tests(project):
    lists = """
        set(DART_TESTING_TIMEOUT 1 CACHE STRING "")
        include(CTest)
        add_test(NAME slow COMMAND sleep 20)
        add_test(NAME writes COMMAND touch file)
        add_test(NAME reads COMMAND cat file)
        file(WRITE ${B}/listed.cmake [[add_test(here cat CMakeCache.txt)
        add_test(must_fail test "" = "")]])
        file(WRITE ${B}/set.cmake "set_tests_properties(must_fail PROPERTIES WILL_FAIL ON)")
        set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES ${B}/listed.cmake ${B}/set.cmake)
    """
    workspace = project(lists, attributes='test_depends = {"reads": ["writes"]}')
    found = statuses(workspace.test(*DETAILED, code=3))
    assert {name for name in found if found[name] == "FAILED"} == {"slow", "listed", "must_fail"}
    assert {name for name in found if found[name] == "PASSED"} == {"writes", "reads", "here"}
