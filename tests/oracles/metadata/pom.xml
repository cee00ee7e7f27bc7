<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>ferroflow</groupId>
  <artifactId>metadata-oracle</artifactId>
  <version>0</version>

  <properties>
    <maven.compiler.release>25</maven.compiler.release>
    <project.build.sourceEncoding>UTF-8</project.build.sourceEncoding>
  </properties>

  <dependencies>
    <dependency>
      <groupId>org.springframework.cloud</groupId>
      <artifactId>spring-cloud-dataflow-configuration-metadata</artifactId>
      <version>2.11.5</version>
    </dependency>
  </dependencies>

  <build>
    <directory>${project.basedir}/../../../target/oracles/metadata</directory>
    <plugins>
      <plugin>
        <groupId>org.codehaus.mojo</groupId>
        <artifactId>exec-maven-plugin</artifactId>
        <version>3.8.1</version>
        <configuration>
          <mainClass>Oracle</mainClass>
        </configuration>
      </plugin>
    </plugins>
  </build>
</project>
