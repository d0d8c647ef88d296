"""The suite that dbt Labs publishes for adapters, run through dbt-gizmosql."""

import os

import pytest
from dbt.tests.adapter.basic import (
    expected_catalog,
    test_adapter_methods,
    test_base,
    test_docs_generate,
    test_empty,
    test_ephemeral,
    test_generic_tests,
    test_incremental,
    test_singular_tests,
    test_singular_tests_ephemeral,
    test_snapshot_check_cols,
    test_snapshot_timestamp,
    test_table_materialization,
    test_validate_connection,
)

pytest_plugins = ["dbt.tests.fixtures.project"]
pytestmark = pytest.mark.filterwarnings("ignore:Class-scoped fixtures defined as instance methods")


@pytest.fixture(scope="class")
def dbt_profile_target(server):
    address = {"host": "127.0.0.1", "port": server.port, "use_encryption": False}
    return {"type": "gizmosql", "threads": 4, "database": "chevron", **address}


@pytest.fixture(scope="class")
def logs_dir(tmp_path_factory):
    """The suite's own fixture would write into the checkout."""
    folder = tmp_path_factory.mktemp("logs")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DBT_LOG_PATH", os.fspath(folder))
        yield os.fspath(folder)


class TestAdapterMethods(test_adapter_methods.BaseAdapterMethod): ...


class TestMaterializations(test_base.BaseSimpleMaterializations): ...


class TestEmpty(test_empty.BaseEmpty): ...


class TestEphemeral(test_ephemeral.BaseEphemeral): ...


class TestGenericTests(test_generic_tests.BaseGenericTests): ...


class TestIncremental(test_incremental.BaseIncremental): ...


class TestIncrementalWithoutSchemaChange(test_incremental.BaseIncrementalNotSchemaChange): ...


class TestIncrementalBadStrategy(test_incremental.BaseIncrementalBadStrategy): ...


class TestSingularTests(test_singular_tests.BaseSingularTests): ...


class TestSingularTestsEphemeral(test_singular_tests_ephemeral.BaseSingularTestsEphemeral): ...


class TestSnapshotCheckColumns(test_snapshot_check_cols.BaseSnapshotCheckCols): ...


class TestSnapshotTimestamp(test_snapshot_timestamp.BaseSnapshotTimestamp): ...


class TestTableMaterialization(test_table_materialization.BaseTableMaterialization): ...


class TestValidateConnection(test_validate_connection.BaseValidateConnection): ...


# The suite leaves the names of types to each database.
CATALOG_TERMS = {
    "role": None,
    "id_type": "BIGINT",
    "text_type": "VARCHAR",
    "time_type": "TIMESTAMP",
    "view_type": "VIEW",
    "table_type": "BASE TABLE",
    "model_stats": expected_catalog.no_stats(),
}


class TestDocsGenerate(test_docs_generate.BaseDocsGenerate):
    @pytest.fixture(scope="class")
    def expected_catalog(self, project):
        return expected_catalog.base_expected_catalog(project, **CATALOG_TERMS)


class TestDocsGenerateReferences(test_docs_generate.BaseDocsGenReferences):
    @pytest.fixture(scope="class")
    def expected_catalog(self, project):
        return expected_catalog.expected_references_catalog(project, bigint_type="BIGINT", **CATALOG_TERMS)
